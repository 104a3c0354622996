"""The Train panel: corpus, settings, the run and its plots."""
