"""The page's conversations: turns that outlive their requests, and a transcript made from what is stored."""
