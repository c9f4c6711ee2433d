"""One file for each wire format. A format only builds requests and parses replies; it does no I/O."""
