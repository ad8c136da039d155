"""Skins: radiance fields that objects wear. `docs/skins.md` has the file format."""
