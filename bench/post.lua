-- For wrk with one thread: posts one request again and again, and prints a line of JSON like sfn-load's.
-- Arguments: the body, a text that every reply must hold, and X-Amz-Target if the request is an AWS action.

function setup(thread)
  client = thread
end

function init(args)
  wrk.method, wrk.body, expected, wrong = "POST", args[1], args[2], 0
  wrk.headers["content-type"] = args[3] and "application/x-amz-json-1.0" or "application/json"
  wrk.headers["x-amz-target"] = args[3]
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected, 1, true) then
    wrong = wrong + 1
    io.stderr:write(status, " ", body, "\n")
    wrk.thread:stop()
  end
end

function done(summary)
  local errors, failed = summary.errors, client:get("wrong")
  local ok, lost = summary.requests - failed, errors.connect + errors.read + errors.write
  local line = '{"ok": %d, "failed": %d, "unfinished": %d, "per_second": %f}'
  print(line:format(ok, failed, lost, ok / summary.duration * 1e6))
end
