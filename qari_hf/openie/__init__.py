"""IndIE: chunks and a tree from one encoder pass, and rules that make triples of them."""
