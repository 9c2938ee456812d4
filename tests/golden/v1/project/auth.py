def renew(session):
    return session.swap()


def close(session):
    session.drop()
