"""The research corpora that `convert --from` reads."""
