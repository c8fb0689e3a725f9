"""The mark on a session that was imported."""


def test_an_imported_session_says_so_wherever_it_is_read(server, closed, admin, name, turn, tmp_path):
    assert turn.ask("Go on?", wait=False).part.imported is None
    file = tmp_path / "events.jsonl"
    server.cli("export", "--server", server.url, "--prefix", name, "--out", file)
    closed.cli("import", file, "--server", closed.url, "--token", closed.admin)
    view = admin.session(name).view()
    assert (view.imported.by, view.imported.at) == ("root", next(admin.audit()).time)
    marked = [
        admin.session(name).part(2),
        next(admin.watch(name)),
        *admin.pending(root=name),
        *admin.sessions(session_prefix=name),
        *admin.tail(session_prefix=name, follow=False),
    ]
    assert [each.imported for each in marked] == [view.imported] * 6

    views = admin.watch(name)
    next(views)
    assert admin.answer(view.parts[0], "accept").imported == view.imported
    assert next(views).imported == view.imported
