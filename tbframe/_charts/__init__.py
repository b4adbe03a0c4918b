"""One chart model, which every view draws. Only ``figure`` and ``axes`` need matplotlib."""
