"""Logs as labs save them: open their files, then work out their layout."""
