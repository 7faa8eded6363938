"""What a station keeps: its database, its image archive and its recipe revisions."""
