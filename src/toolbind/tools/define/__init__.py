"""From a function to the schema and checks of a tool."""
