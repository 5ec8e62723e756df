# Man pages, completion and the Debian package.
