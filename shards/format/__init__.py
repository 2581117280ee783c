"""What a corpus holds: its records, tables and tars, and how earlier formats become today's."""
