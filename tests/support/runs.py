import json

TINY = ("--encoder", "small", "--image-size", 16, "--batch-size", 8, "--log-every", 1)


def logged(run, name="loss"):
    path = run / "metrics.jsonl"
    return [json.loads(line)[name] for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def checkpoints(run):
    return sorted(run.glob("checkpoints/*.safetensors"))
