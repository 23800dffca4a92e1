"""Chinese text, conversations and transcripts, in plain Python and numpy."""
