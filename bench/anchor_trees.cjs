// Prints each function's syntax tree, by the TypeScript compiler, for the files below this folder.
// Left out: comments, parentheses, empty statements, and how literals and keys are spelt.
const fs = require("fs");
const ts = require(process.argv[2]);

function tree(node) {
  if (ts.isParenthesizedExpression(node)) return tree(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return tree(node.type);
  if (ts.isIdentifier(node) || (node.parent.name === node && ts.isStringLiteral(node))) {
    return node.text;
  }
  const parts = [node.kind, node.text, node.operator, node.token, node.flags & ts.NodeFlags.BlockScoped];
  ts.forEachChild(node, (child) => {
    if (!ts.isEmptyStatement(child)) parts.push(tree(child));
  });
  return parts;
}

function visit(node, scope, found) {
  const holdsFunction = node.initializer && ts.isFunctionLike(node.initializer);
  const isFunction =
    ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isAccessor(node) ||
    ts.isConstructorDeclaration(node) || holdsFunction;
  const name = ts.isConstructorDeclaration(node) ? "constructor" : node.name?.text;
  const variable = ts.isVariableDeclaration(node) && ts.isVariableStatement(node.parent.parent);
  const topLevel = variable && ts.isSourceFile(node.parent.parent.parent);
  if (isFunction && !name) return;
  if (isFunction && !ts.isParameter(node)) {
    const whole = variable ? node.parent.parent : node;
    found[scope + name] = (found[scope + name] ?? "") + JSON.stringify(tree(whole));
  }
  const encloses = isFunction || topLevel || ts.isClassDeclaration(node) || ts.isModuleDeclaration(node);
  ts.forEachChild(node, (child) => {
    visit(child, encloses && name ? `${scope}${name}.` : scope, found);
  });
}

const trees = {};
for (const file of fs.readdirSync(".", { recursive: true }).filter((f) => f.endsWith(".ts")).sort()) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  visit(source, "", (trees[file.replaceAll("\\", "/")] = Object.create(null)));
}
console.log(JSON.stringify(trees));
