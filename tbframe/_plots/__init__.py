"""From a frame to a picture. Only ``figure`` and the modules it imports need matplotlib."""
