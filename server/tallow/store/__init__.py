"""The user's database: all of Tallow's SQL, and the migrations."""
