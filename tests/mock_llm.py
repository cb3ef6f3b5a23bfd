"""An OpenAI-compatible server on loopback that knows the demo corpus's scores and answers with noise."""

import json
import random
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aesbench


class MockLlm(ThreadingHTTPServer):
    """Use it in a ``with`` block.

    Attributes:
        noise: The standard deviation of its error on an essay's quality, which runs from 0 to 1.
        requests, keys: The body and the Authorization header of each call.
        reply: Gives a test's own answer: text, ``(status, body[, headers])``, or None for the usual one.
    """

    request_queue_size = 64

    def __init__(self, noise=0.1):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.noise, self.requests, self.keys, self.reply = noise, [], [], lambda request: None
        demo = aesbench.load_corpus("demo")
        self.quality = {
            text: float(demo.scales_at(row)["overall"].normalise(demo.scores[row, 0]))
            for row, text in enumerate(demo.texts)
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that has timed out has hung up."""

    @staticmethod
    def essays(request):
        text = "\n".join(message["content"] for message in request["messages"])
        return re.findall(r"<essay\w*>\n(.*?)\n</essay\w*>", text, re.DOTALL)

    @staticmethod
    def completion(text, finish_reason="stop", prompt_tokens=1000, refusal=None, **choice):
        message = {"role": "assistant", "content": text, "refusal": refusal}
        return 200, {
            "model": "mock-1",
            "choices": [{"message": message, "finish_reason": finish_reason, **choice}],
            "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 2},
        }

    def judge(self, request):
        question, errors = request["messages"][-1]["content"], random.Random(json.dumps(request["messages"]))
        seen = [self.quality.get(text, 0.5) + errors.gauss(0, self.noise) for text in self.essays(request)]
        if len(seen) == 2:
            return "A" if seen[0] > seen[1] else "B"
        if not (scale := re.search(r"from ([\d.]+)(?: \(worst\))? to (\d+)", question)):
            return "The essay makes its point."
        low, high = map(float, scale.groups())
        return str(round(low + min(max(seen[0], 0), 1) * (high - low)))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.keys.append(self.headers["Authorization"])
        reply = server.reply(request)
        reply = server.judge(request) if reply is None else reply
        status, body, *headers = server.completion(reply) if isinstance(reply, str) else reply
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | dict(*headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
