import pytest
from helpers import Folder, fields

WINDOWS = """모임 님과 카카오톡 대화
저장한 날짜 : 2024-03-20 09:12:00

--------------- 2024년 3월 4일 월요일 ---------------
[가을] [오후 12:05] 일정 : 하나
2024년 3월 9일 오후 2:00, 만나요
도윤님이 들어왔습니다.
--------------- 2024년 3월 5일 화요일 ---------------
[도윤] [오전 12:06] @가을 네
"""
ANDROID = """모임 님과 카카오톡 대화
저장한 날짜 : 2024년 3월 20일 오전 9:12


2024년 3월 4일 오후 12:05
2024년 3월 4일 오후 12:05, 가을 : 일정 : 하나
2024년 3월 9일 오후 2:00, 만나요
2024년 3월 4일 오후 12:06, 도윤님이 들어왔습니다.

2024년 3월 5일 오전 12:06
2024년 3월 5일 오전 12:06, 도윤 : @가을 네
"""
IOS = """Talk_2024.3.20 09:12-1.txt
저장한 날짜 : 2024. 3. 20. 09:12


2024년 3월 4일 월요일
2024. 3. 4. 12:05, 가을 : 일정 : 하나
2024년 3월 9일 오후 2:00, 만나요
2024. 3. 4. 12:06: 도윤님이 들어왔습니다.

2024년 3월 5일 화요일
2024. 3. 5. 00:06, 도윤 : @가을 네
"""


@pytest.mark.parametrize("text", [WINDOWS, ANDROID, IOS], ids=["windows", "android", "ios"])
def test_each_device_gives_the_same_messages(load, caplog, text):
    first, joined, last = load(text)
    assert fields([first, last], "author time text mentions") == [
        ("가을", "2024-03-04T12:05:00", "일정 : 하나\n2024년 3월 9일 오후 2:00, 만나요", None),
        ("도윤", "2024-03-05T00:06:00", "@가을 네", ("가을",)),
    ]
    assert (joined.kind, joined.text) == ("system", "도윤님이 들어왔습니다.")
    assert not caplog.text


def test_the_files_of_a_long_chat_are_one_channel_and_other_chats_are_not(load):
    files = {"Talk-1.txt": IOS, "Talk-2.txt": IOS.replace("-1.txt", "-2.txt")}
    files |= {"a.txt": WINDOWS, "b.txt": ANDROID}
    assert set(fields(load(Folder(files), "all"), "channel")) == {
        "Talk_2024.3.20 09:12",
        "모임",
        "모임 (b)",
    }


def test_no_break_spaces_do_not_hide_a_message(load):
    text = IOS.replace("5. 00:06, 도윤 : ", "5. 00:06, 도윤 : ".replace(" ", "\xa0"))
    assert load(text) == load(IOS)
