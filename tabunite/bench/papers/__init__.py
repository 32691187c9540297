"""The tables and figures of the TabUnite paper, from our results and beside the published ones."""
