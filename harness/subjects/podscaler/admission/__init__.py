"""The webhook: a pod goes in, and a patch to its requests and limits comes out."""
