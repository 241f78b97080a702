"""Tell the user of events, through a command of theirs or an address of Apprise's."""
