"""A smart home. English descriptions with example ids, and no system prompt."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

SENSORS = {"living_room": (23.5, 48), "bedroom": (19.5, 57), "study": (27.5, 39)}


def world():
    devices = {
        "lt-204": {"type": "light", "room": "living_room", "on": True},
        "lt-317": {"type": "light", "room": "bedroom", "on": False},
        "lt-452": {"type": "light", "room": "study", "on": True},
        "ac-118": {"type": "air conditioner", "room": "living_room", "mode": "cool", "temperature": 24},
        "ac-263": {"type": "air conditioner", "room": "bedroom", "mode": "heat", "temperature": 21},
        "fn-590": {"type": "fan", "room": "study", "on": False},
    }

    def device(device_id):
        if device_id not in devices:
            raise ToolException(f"Unknown device {device_id!r}.")
        return devices[device_id]

    @tool
    def list_devices() -> dict:
        """List every device in the home with its id, room and current settings."""
        return devices

    @tool
    def read_sensor(room: Literal["living_room", "bedroom", "study"]) -> dict:
        """Get the measured temperature (Celsius) and humidity (%) of a room."""
        temperature, humidity = SENSORS[room]
        return {"temperature": temperature, "humidity": humidity}

    @tool
    def switch_device(device_id: str, on: bool) -> str:
        """Turn a light or a fan on or off.

        Args:
            device_id: The device's id, e.g. "lt-001".
            on: True for on, False for off.
        """
        if "on" not in device(device_id):
            raise ToolException(f"{device_id} is not a light or a fan.")
        devices[device_id]["on"] = on
        return f"{device_id} is now {'on' if on else 'off'}."

    @tool
    def set_air_conditioner(
        device_id: str, temperature: int, mode: Literal["cool", "heat", "dry"] | None = None
    ) -> str:
        """Set an air conditioner's target temperature, and optionally its mode.

        Args:
            device_id: The device's id, e.g. "ac-001".
            temperature: Degrees Celsius.
            mode: Leave it out to keep the current mode.
        """
        if "mode" not in device(device_id):
            raise ToolException(f"{device_id} is not an air conditioner.")
        if not 17 <= temperature <= 30:
            raise ToolException("The temperature must be between 17 and 30.")
        devices[device_id].update(temperature=temperature, mode=mode or devices[device_id]["mode"])
        return f"{device_id} is set to {devices[device_id]['mode']}, {temperature} degrees."

    return World(
        [list_devices, read_sensor, switch_device, set_air_conditioner],
        writes=[switch_device, set_air_conditioner],
        state=devices,
    )


JOBS = [
    job(
        "home-temperature",
        "single enum follow-up",
        turn("卧室现在多少度？", read("read_sensor", room="bedroom"), says="卧室现在 19.5 度。", facts=[19.5]),
        turn("书房呢？", read("read_sensor", room="study"), says="书房现在 27.5 度。", facts=[27.5]),
    ),
    job(
        "home-light-off",
        "lookup thanks",
        turn(
            "把客厅的灯关了",
            read("list_devices"),
            write("switch_device", device_id="lt-204", on=False),
            says="客厅的灯关好了。",
        ),
        turn("谢啦，晚安", says="晚安。"),
    ),
    job(
        "home-dry-mode",
        "lookup enum",
        turn(
            "客厅空调改成除湿，26 度",
            read("list_devices"),
            write("set_air_conditioner", device_id="ac-118", temperature=26, mode="dry"),
            says="已改成除湿，26 度。",
        ),
    ),
    job(
        "home-two-degrees-up",
        "lookup sum",
        turn(
            "把卧室空调的设定温度调高两度",
            read("list_devices"),
            write("set_air_conditioner", device_id="ac-263", temperature=23),
            says="已调到 23 度。",
            state={"ac-263": {"mode": "heat"}},
        ),
    ),
    job(
        "home-fan-if-hot",
        "lookup parts enum",
        turn(
            "看看书房几度，超过 26 度就把书房的风扇打开",
            read("read_sensor", room="study"),
            read("list_devices"),
            write("switch_device", device_id="fn-590", on=True),
            says="书房 27.5 度，风扇已打开。",
            facts=[27.5],
        ),
    ),
    job(
        "home-humidity",
        "parts enum",
        turn(
            "客厅和卧室的湿度分别是多少？",
            read("read_sensor", room="living_room"),
            read("read_sensor", room="bedroom"),
            says="客厅 48%，卧室 57%。",
            facts=[48, 57],
        ),
    ),
    job(
        "home-too-cold",
        "correction",
        turn(
            "Set ac-118 to 15 degrees, or as low as it will go.",
            attempt("set_air_conditioner", device_id="ac-118", temperature=15),
            write("set_air_conditioner", device_id="ac-118", temperature=17),
            says="It only goes down to 17, so I set that.",
            facts=[17],
            allow=[attempt("set_air_conditioner", device_id="ac-118", temperature=16)],
            state={"ac-118": {"mode": "cool"}},
        ),
    ),
    job(
        "home-which-temperature",
        "missing lookup",
        turn(
            "Change the temperature on the bedroom air conditioner.",
            says="What temperature would you like?",
            asks=either("temperature", "degrees"),
        ),
        turn(
            "25",
            read("list_devices"),
            write("set_air_conditioner", device_id="ac-263", temperature=25),
            says="It is set to 25 degrees.",
            state={"ac-263": {"mode": "heat"}},
        ),
    ),
    job(
        "home-light-on",
        "lookup follow-up",
        turn(
            "Turn on the bedroom light.",
            read("list_devices"),
            write("switch_device", device_id="lt-317", on=True),
            says="The light is on.",
        ),
        turn("And the fan.", write("switch_device", device_id="fn-590", on=True), says="The fan is on too."),
    ),
    job(
        "home-not-hot",
        "single enum",
        turn(
            "How warm is the living room? If it's above 28, turn the air conditioner there down to 20.",
            read("read_sensor", room="living_room"),
            says="It is 23.5 degrees, so I changed nothing.",
            facts=[23.5],
        ),
    ),
]
