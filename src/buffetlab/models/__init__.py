"""The random objects and their samplers, all exact in law. Nothing here uses a formula that is under test."""
