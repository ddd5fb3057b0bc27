"""Rows from files as people save them: tables, JSON and workbooks."""
