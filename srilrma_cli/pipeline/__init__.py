"""The one place where the steps are put together: prepare, find, separate, render."""
