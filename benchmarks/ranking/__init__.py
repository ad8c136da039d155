"""Whether the reward ranks changed copies of free-form scenes as a person would."""
