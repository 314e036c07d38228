"""`redline lsp`: the findings of the working change, in an editor."""
