"""The operator's pages, served by the station."""
