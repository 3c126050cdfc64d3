"""Video decoding and encoding, and person identities across frames."""
