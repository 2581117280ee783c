from patchtrail.shards.storage import open_store

SMALL = ("--workers", 0, "--patch-size", 32, "--clip-size", 32)


def stored(url):
    return {name: open_store(url).read(name) for name, _, _ in open_store(url).entries()}


def shards_at(url):
    return {name: content for name, content in stored(url).items() if name.startswith(("triplets", "clips"))}


def upload(files, url):
    for name, content in files.items():
        open_store(url).write(name, content)
    return url
