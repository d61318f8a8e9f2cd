"""The papers' tables and their comparison systems. They are not part of the installed package."""
