"""Generated programs and their pictures, for supervised training."""
