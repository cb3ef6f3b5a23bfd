"""Writing what others will read: folders of leaderboards, and HTML reports."""
