def helper(a):
    return a + 2
