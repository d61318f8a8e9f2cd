// Words that say nothing of a thread's subject. In other languages, their frequency has to tell.

const ENGLISH = `
  able about above actually add afaik after again against ago ah ahh all almost already alright
  also although always am an and another any anybody anymore anyone anything anyway anyways
  anywhere are aren around as ask asked asking at away awesome back bad basically be because
  been before being believe best better between bit both btw but by bye called came can cannot
  cant cheers come comes coming cool could couldn day did didn didnt different do does doesn
  doesnt doing don done dont down dude each eh either else enough er erm etc even ever every
  everybody everyone everything exactly far feel few find fine first folks for found from further
  get gets getting give go goes going gone gonna good got great guess guy guys ha had haha happen
  happens has hasn have haven havent having he heh hehe hello help her here hey hi him his hm hmm
  hmmm hope how however huh id idea ideas if ill im in indeed instead into is isn isnt issue it
  its ive just keep keeps kind kinda know knows last least less let lets like little ll lol long
  look looked looking looks lot made make makes making man many may maybe me mean means mhm might
  mine mm mm-hmm mmm more most much must my myself need needed needs never new next nice no nope
  nor not nothing now np of off oh ok okay on once one ones only onto oops or other others our out
  over own people perhaps please pls plz possible pretty probably problem put question quite rather
  re really right said same saw say saying says see seem seemed seems seen she should shouldn since
  so some somebody somehow someone something sometimes somewhere sorry sort sounds still stuff such
  sure take tell than thank thanks thanx that thats the their them then there theres these they
  thing things think this those though thought through thx time to today told too took tried try
  trying two ty uh uh-huh um under understand unless until up ur us use used using ve very via
  wanna want wanted wants was wasn way we welcome well went were what whatever whats when where
  whether which while who whole why will with within without won wondering wont work worked working
  works would wouldn wow wrong ya yea yeah yep yes yesterday yet you your youre yup`;
const OTHERS = `
  aber auch auf aus bei bin danke das dass dem den der die ein eine einen es für hab habe hallo hat
  ich ist ja jemand kann mal mit nicht noch oder schon sich sie und von wenn wie wir zu
  au avec bonjour ce dans de des du en est et il je la le les mais merci ne oui pas pour que qui
  sur tu un une vous
  al alguien como con del el gracias hola las lo los más para pero por qué se sí una yo
  alguém com da em eu mais mas na não obrigado os um uma você
  вот все да для если есть же за из или как кто ли меня мне мы на не нет но ну он по привет
  спасибо так там то ты что это
  إلى أن أنا التي الذي شكرا على عن في لا ما مع من نعم هذا هذه هل
  אבל אני את זה יש כן לא מה עם על של תודה
  一下 一个 不是 不能 为什么 也是 什么 他们 你们 你好 可以 可能 因为 如果 就是 已经 应该 怎么 您好 我们
  所以 没有 现在 的话 知道 自己 谢谢 还是 还有 这个 这样 那个 问题
  お願い 今日 場合 感じ 思い 思う 自分`;

export const STOP_WORDS = new Set(`${ENGLISH} ${OTHERS}`.trim().split(/\s+/));
