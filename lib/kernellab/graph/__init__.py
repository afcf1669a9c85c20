"""Networks as graphs: shape rules, nodes, the builder that runs them, and models whose shapes are still open."""

from kernellab.graph.nodes import CONSTANT, INPUT, Graph, Node, Operator, constant, in_order, isolate, placeholder

__all__ = ["CONSTANT", "INPUT", "Graph", "Node", "Operator", "constant", "in_order", "isolate", "placeholder"]
