"""Mutate a function's source. The mutations model common bugs, and therefore also their fixes.

The source must be formatted by `ast.unparse`, with one statement on each line.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Pow: "**",
    ast.MatMult: "@", ast.Mod: "%", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
}  # fmt: skip
_COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
# Tokens that are mistaken for each other.
_CONFUSABLE_TOKEN_GROUPS = [
    set(tokens.split())
    for tokens in [
        "+ - * / **", "/ // %", "* @", "& | ^", "^ **", "& *", "| +",
        "min max argmin argmax", "min max minimum maximum", "argmin argmax idxmin idxmax",
        "sum mean prod max min", "sum mean len", "sum cumsum", "mean median std var",
        "sort sorted argsort", "log log2 log10 exp", "sqrt square abs", "any all", "zeros ones",
        "floor ceil round int", "dot outer", "keys values items", "append extend", "loc iloc",
        "count index", "predict predict_proba decision_function", "transform fit_transform",
        "accuracy precision recall f1 jaccard", "choice permutation integers",
    ]
]  # fmt: skip
_WRAPPER_TEMPLATES = [
    "-{}", "1 - {}", "1 / {}", "{} ** 2", "2 * {}", "{} / 2", "{} + 1", "{} - 1", "np.abs({})",
    "np.sqrt({})", "np.sum({})", "np.mean({})", "np.log({})", "np.exp({})", "np.array({})",
    "list({})", "len({})", "{}.T", "{}[0]", "{}[:, None]", "{}[::-1]", "np.maximum(0, {})",
]  # fmt: skip
_REDUCTIONS = {"sum", "mean", "max", "min", "argmax", "argmin", "std", "var", "prod", "norm"}
_VALUE_NODE_TYPES = ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript | ast.Name | ast.Compare


@dataclass(frozen=True)
class Mutation:
    source: str  # of the whole mutated function
    line_number: int  # in the original source, from 1
    is_move: bool = False  # only the line's indentation or position changed


class Mutator:
    def __init__(self, source: str) -> None:
        self.lines = source.splitlines()
        self.nodes = list(ast.walk(ast.parse(source).body[0]))[1:]
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        assigned = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        parameters = [node.arg for node in self.nodes if isinstance(node, ast.arg)]
        self.variables = list(dict.fromkeys([*parameters, *assigned]))
        callees = [node.func for node in self.nodes if isinstance(node, ast.Call)]
        owners = [node.value for node in self.nodes if isinstance(node, ast.Attribute)]
        modules = [owner for owner in owners if ast.unparse(owner) not in self.variables]
        # Neither `len` nor `np` is a value that could be mutated.
        self._callee_and_module_nodes = {*callees, *modules}

    def generate_token_mutations(self) -> Iterator[Mutation]:
        """Replace one operator, comparison, number, call, axis, indentation or variable."""
        for node in self.nodes:
            for text in _generate_token_replacements(node):
                yield self._make_replacement_mutation(node, text)
        yield from self._generate_indentation_mutations()
        for node in self._find_value_nodes():
            if isinstance(node, ast.Name):
                for name in self.variables:
                    if name != node.id:
                        yield self._make_replacement_mutation(node, name)

    def generate_operation_mutations(self) -> Iterator[Mutation]:
        """Add or remove one operation within a line, or swap two operands."""
        for node in self.nodes:
            for text in _generate_expression_rewrites(node):
                yield self._make_replacement_mutation(node, text)
        for node in self._find_value_nodes():
            for wrapper in _WRAPPER_TEMPLATES:
                yield self._make_replacement_mutation(node, wrapper.format(_parenthesize(node)))

    def generate_term_mutations(self) -> Iterator[Mutation]:
        """Add a variable to a formula, substitute one for a value, or delete a statement."""
        length_terms = [f"len({name})" for name in self.variables]
        for node in self.nodes:
            if isinstance(node, ast.Constant):
                yield from (
                    self._make_replacement_mutation(node, term)
                    for term in [*self.variables, *length_terms]
                )
            elif isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Break):
                yield self._make_replacement_mutation(node, "pass")
        for node in self._find_value_nodes():
            for term in [*self.variables, *length_terms]:
                yield self._make_replacement_mutation(node, term)
                for operator in "+-*/":
                    yield self._make_replacement_mutation(
                        node, f"{_parenthesize(node)} {operator} {term}"
                    )

    def _find_value_nodes(self) -> list[ast.expr]:
        return [
            node
            for node in self.nodes
            if isinstance(node, _VALUE_NODE_TYPES) and node not in self._callee_and_module_nodes
            if not isinstance(getattr(node, "ctx", None), ast.Store)
        ]

    def _make_replacement_mutation(self, node: ast.AST, text: str) -> Mutation:
        assert isinstance(node, ast.expr | ast.stmt)
        if isinstance(node, ast.expr) and not isinstance(node, ast.Slice):
            text = f"({text})"
        line = self.lines[node.lineno - 1].encode()  # ast counts bytes
        mutated_line = line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
        lines = [*self.lines[: node.lineno - 1], mutated_line.decode(), *self.lines[node.lineno :]]
        return Mutation("\n".join(lines), node.lineno)

    def _generate_indentation_mutations(self) -> Iterator[Mutation]:
        """Indent or dedent a line, or move the first line of a loop body above the loop."""
        for index, (above, line) in enumerate(pairwise(self.lines), start=1):
            before, after = self.lines[: index - 1], self.lines[index + 1 :]
            replacements = [[above, "    " + line], [above, line[4:]], [above, line[8:]]]
            if above.lstrip().startswith(("for ", "while ")):
                replacements.append([line[4:], above])
            for pair in replacements:
                body_lines = pair[1:] if index == 1 else pair  # the first line is the `def`
                if all(body_line.startswith("    ") for body_line in body_lines):
                    yield Mutation("\n".join([*before, *pair, *after]), index + 1, is_move=True)


def _parenthesize(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def _find_confusable_tokens(token: str) -> list[str]:
    groups = [group for group in _CONFUSABLE_TOKEN_GROUPS if token in group]
    return sorted(set().union(*groups) - {token})


def _format_call(function: ast.expr, arguments: list[ast.AST], extra_argument: str = "") -> str:
    return f"{_parenthesize(function)}({', '.join([*map(ast.unparse, arguments), extra_argument])})"


def _generate_token_replacements(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.BinOp(left, operator, right):
            for other in _find_confusable_tokens(_OPERATORS.get(type(operator), "")):
                yield f"{_parenthesize(left)} {other} {_parenthesize(right)}"
        case ast.AugAssign(target, _, value) | ast.Assign([ast.Name() as target], value):
            for other in ["=", "+=", "-=", "*=", "/="]:
                yield f"{ast.unparse(target)} {other} {_parenthesize(value)}"
        case ast.Compare(left, [_], [right]):
            yield from (
                f"{_parenthesize(left)} {other} {_parenthesize(right)}" for other in _COMPARISONS
            )
        case ast.BoolOp(_, values):
            for connective in [" and ", " or ", " & ", " | "]:
                yield connective.join(map(_parenthesize, values))
        case ast.UnaryOp(_, operand):
            yield _parenthesize(operand)
        case ast.Constant(bool(boolean)):
            yield str(not boolean)
        case ast.Constant(int(number) | float(number)):
            others = dict.fromkeys([number + 1, number - 1, -number, 0, 1, 2])
            yield from (str(other) for other in others if other != number)
            yield from ("np.inf", "-np.inf")
        case ast.Attribute(owner, name):
            yield from (
                f"{_parenthesize(owner)}.{other}" for other in _find_confusable_tokens(name)
            )
        case ast.Name(name, ast.Load()):
            for other in _find_confusable_tokens(name):
                yield from (other, f"np.{other}")
        case ast.Slice(lower, upper, None):
            for bound in map(_parenthesize, filter(None, [lower, upper])):
                yield from (f":{bound}", f"{bound}:", f"-{bound}:", f":{bound} + 1")
                yield f":{bound} - 1"
        case ast.Call(function, arguments, keywords):
            for omitted_keyword in keywords:
                remaining = [keyword for keyword in keywords if keyword is not omitted_keyword]
                yield _format_call(function, [*arguments, *remaining])
            if getattr(function, "attr", "") in _REDUCTIONS:
                for extra_argument in [
                    "axis=0",
                    "axis=1",
                    "keepdims=True",
                    "axis=1, keepdims=True",
                ]:
                    yield _format_call(function, [*arguments, *keywords], extra_argument)


def _generate_expression_rewrites(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.BinOp(left, operator, right) if symbol := _OPERATORS.get(type(operator)):
            yield from (
                _parenthesize(left),
                _parenthesize(right),
                f"{_parenthesize(right)} {symbol} {_parenthesize(left)}",
            )
            if isinstance(left, ast.Call) and left.args:  # a parenthesis that closes too early
                inside = ast.BinOp(left.args[0], operator, right)
                yield _format_call(left.func, [inside, *left.args[1:], *left.keywords])
            if isinstance(left, ast.BinOp) and (inner := _OPERATORS.get(type(left.op))):
                regrouped = f"({_parenthesize(left.right)} {symbol} {_parenthesize(right)})"
                yield f"{_parenthesize(left.left)} {inner} {regrouped}"
            if isinstance(right, ast.BinOp) and (inner := _OPERATORS.get(type(right.op))):
                regrouped = f"({_parenthesize(left)} {symbol} {_parenthesize(right.left)})"
                yield f"{regrouped} {inner} {_parenthesize(right.right)}"
        case ast.BoolOp(_, values):
            yield from map(_parenthesize, values)
        case ast.Compare():
            yield f"not {_parenthesize(node)}"
        case ast.IfExp(test, body, orelse):
            yield f"{_parenthesize(orelse)} if {_parenthesize(test)} else {_parenthesize(body)}"
        case ast.Subscript(value, index, ast.Load()):
            yield from (_parenthesize(value), f"{_parenthesize(value)}[:, {ast.unparse(index)}]")
        case ast.Attribute(value, "T"):
            yield _parenthesize(value)
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()):
            yield from (
                ", ".join(map(ast.unparse, order)) for order in _generate_pairwise_swaps(items)
            )
        case ast.Expr(ast.Call(ast.Name("print"), [*_, value])) | ast.Expr(value):
            yield f"return {_parenthesize(value)}"
        case ast.Call(function, arguments, keywords):
            yield from map(_parenthesize, arguments)
            yield from (
                _format_call(function, [*order, *keywords])
                for order in _generate_pairwise_swaps(arguments)
            )
            if isinstance(function, ast.Attribute):
                yield _parenthesize(function.value)
            if getattr(function, "id", getattr(function, "attr", "")) in ("sorted", "sort"):
                yield _format_call(function, [*arguments, *keywords], "reverse=True")


def _generate_pairwise_swaps(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for first in range(len(items)):
        for second in range(first):
            order = list(items)
            order[first], order[second] = order[second], order[first]
            yield order
