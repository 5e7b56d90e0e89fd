"""HMM-LDA and HMM-LDA-AT."""
