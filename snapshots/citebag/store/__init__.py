"""The archive: objects, records and chains. The only SQL on it is here."""
