"""The Scorecard tab: texts down, models across, and one cell in detail."""
