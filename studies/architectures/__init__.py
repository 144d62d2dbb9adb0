"""Does CARVE work on every architecture that transformers has?"""
