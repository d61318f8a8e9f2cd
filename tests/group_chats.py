"""Small group chats with no names in them, in which nearly every message answers the last."""

# Minutes since the message before, the author, the text, and how far up its parent is (0: none).
FAMILY = [
    (0, "Mira", "Is anyone going past the bakery today?", 0),
    (2, "Jonas", "I can, after work", 1),
    (1, "Mira", "Great, could you get a rye loaf?", 1),
    (1, "Jonas", "Sliced or whole?", 1),
    (1, "Mira", "Whole please", 1),
    (3, "Jonas", "Will do", 1),
    (1300, "Edith", "Good morning! The boiler is making that banging noise again", 0),
    (6, "Jonas", "Did you check the pressure on it?", 1),
    (2, "Edith", "It shows 0.5", 1),
    (1, "Jonas", "That's too low, it needs topping up", 1),
    (2, "Edith", "How do I do that?", 1),
    (4, "Mira", "There's a blue tap underneath, open it slowly", 1),
    (9, "Edith", "That worked, thank you!", 1),
    (2900, "Jonas", "Who wants to see a film on Friday?", 0),
    (5, "Mira", "Me! Which one?", 1),
    (1, "Jonas", "The new one about the lighthouse", 1),
    (3, "Edith", "I heard that it's three hours long", 1),
    (1, "Jonas", "Only two and a half", 1),
    (2, "Edith", "Fine, count me in", 1),
]
SPANISH = [
    (0, "Lucía", "¿Alguien sabe a qué hora abre la piscina mañana?", 0),
    (3, "Andrés", "A las nueve, creo", 1),
    (1, "Lucía", "¿Y hay que reservar?", 1),
    (2, "Marta", "Sí, por la página web", 1),
    (1, "Lucía", "Vale, gracias", 1),
    (1500, "Andrés", "Hola a todos, se me ha pinchado la bici. ¿Conocéis un buen taller?", 0),
    (4, "Marta", "El de la plaza es muy bueno", 1),
    (1, "Andrés", "¿Es caro?", 1),
    (1, "Marta", "No, unos diez euros", 1),
    (2, "Andrés", "Perfecto, voy esta tarde", 1),
]
RUSSIAN = [
    (0, "Ольга", "Привет! Кто-нибудь знает, где ключ от склада?", 0),
    (2, "Павел", "Должен быть у охраны", 1),
    (4, "Ольга", "Они говорят, что у них его нет", 1),
    (1, "Дина", "Ой, он у меня, сейчас принесу", 1),
    (1, "Ольга", "Спасибо!", 1),
    (1400, "Павел", "Коллеги, кто пойдёт в пятницу на футбол?", 0),
    (3, "Дина", "Я пойду. Во сколько начало?", 1),
    (1, "Павел", "В семь вечера", 1),
    (2, "Дина", "Отлично, успею", 1),
]
ARABIC = [
    (0, "سلمى", "مرحبا، هل يعرف أحد موعد الامتحان؟", 0),
    (2, "كريم", "يوم الأحد القادم", 1),
    (1, "سلمى", "في أي قاعة؟", 1),
    (3, "هدى", "في القاعة الكبيرة", 1),
    (1, "سلمى", "شكرا جزيلا", 1),
    (1600, "كريم", "صباح الخير، من يريد أن يلعب كرة القدم اليوم؟", 0),
    (5, "هدى", "أنا! في أي ساعة؟", 1),
    (1, "كريم", "الساعة الخامسة", 1),
    (1, "هدى", "تمام", 1),
]
CHINESE = [
    (0, "李娜", "大家好，有人知道会议室的投影仪怎么开吗？", 0),
    (2, "陈明", "遥控器在抽屉里", 1),
    (1, "李娜", "哪个抽屉？", 1),
    (1, "赵磊", "左边第一个", 1),
    (2, "李娜", "找到了，谢谢", 1),
    (1450, "赵磊", "周末有人想去爬山吗？", 0),
    (4, "陈明", "我想去，几点出发？", 1),
    (1, "赵磊", "早上七点", 1),
    (1, "陈明", "好的，没问题", 1),
]
CHATS = {"en": FAMILY, "es": SPANISH, "ru": RUSSIAN, "ar": ARABIC, "zh": CHINESE}


def labelled(lines, without=()):
    messages, minutes = [], 0
    for number, (pause, author, text, distance) in enumerate(lines):
        minutes += pause
        parents = [number - distance] if distance else []
        message = {"time": 60 * minutes, "author": author, "text": text, "reply_to": parents}
        messages.append({key: value for key, value in message.items() if key not in without})
    return messages
