"""Search engines: one short adapter each, behind `base.Engine`."""
