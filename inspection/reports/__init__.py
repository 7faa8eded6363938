"""Offline work on recorded and labelled slates: replay, the accuracy report and the production report."""
