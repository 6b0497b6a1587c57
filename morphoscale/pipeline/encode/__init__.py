"""The optional `encode` stage: dead-cell flags and learned codes, as columns of the cell table.

Only tasks import torch, so a run that encodes nothing never loads it.
"""
