"""Dialogs and menus that several pages use."""
