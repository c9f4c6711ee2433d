"""The tool-calling loop, the steps that it asks for, and the drivers that carry them out."""
