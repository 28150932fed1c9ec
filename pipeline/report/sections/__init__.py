"""The sections of the page. Each module turns what a run left behind into tables and plots."""
