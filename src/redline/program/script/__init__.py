"""TypeScript, JavaScript and Vue: the front end, name resolution and library knowledge."""
