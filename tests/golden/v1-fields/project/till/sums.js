function addCents(a, b) {
  return a + b;
}
