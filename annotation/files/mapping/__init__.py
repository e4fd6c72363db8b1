"""From people's own headers and other tools' layouts to the platform's columns.

`column_map` gives each column a role, `doubts` asks where the rows contradict that, and `reshape` applies it.
"""
