"""Runs the race: builds the contestants, gives them turns, and reports."""
